"""What customers are mailed."""

import pytest

from tests.loopback import free_port

BUYER = "buyer@example.com"
ORDERS = f"order_id,customer,currency,total,status\nA-1,{BUYER},CNY,80,delivered\nA-2,{BUYER},CNY,300,delivered\n"


@pytest.fixture
def shop(store, mailbox):
    store.set(REFUND_GRAPH_PUBLIC_URL="https://refunds.example")
    store.load(ORDERS)
    return store


def test_a_decision_is_mailed_once_with_its_message_and_without_the_private_reason(shop, mailbox):
    thread = shop.json("run", "A-2")["thread"]
    assert mailbox.letters == []
    shop.json("resume", thread, "--reject", "--reason", "a fraud, I think", "--message", "It was <b>used</b>.")
    shop.json("recover")
    (letter,), text = mailbox.letters, mailbox.text(1)
    assert (letter["To"], letter["Subject"]) == (BUYER, "Mugs & Co: Your refund for order A-2")
    assert letter.get_content_type() == "text/plain" and letter["From"].addresses[0].display_name == "Mugs & Co"
    assert "not approved" in text and "It was <b>used</b>." in text and "fraud" not in text
    assert (
        shop.desk().links.read(mailbox.link(1).removeprefix("https://refunds.example/chat/").partition("?")[0]).customer
        == BUYER
    )


def test_a_return_gets_its_address_and_then_its_receipt(shop, mailbox):
    shop.policy('[returns]\naddress = "Dock 1\\nPort Town"')
    (refund,) = shop.json("run", "A-1", "--reason-code", "not_wanted")["refunds"]
    shop.json("returns", "received", refund["id"])
    assert "Port Town" in mailbox.text(1) and "We have refunded ¥80.00" in mailbox.text(2) and len(mailbox.letters) == 2


def test_a_reply_is_mailed_in_the_customers_language_and_an_offer_that_they_decline_is_not(shop, mailbox):
    desk = shop.desk()
    thread = desk.open("A-1", "坏了，请退款", customer=BUYER).thread
    desk.confirm(thread, False)
    shop.json("reply", thread, "我们会补发一个。")
    assert (
        "我们会补发一个。" in mailbox.text(1) and "回复" in mailbox.letters[0]["Subject"] and len(mailbox.letters) == 1
    )


@pytest.mark.parametrize(
    "customer", ["c42", "a@example.com, b@example.com", "=?utf-8?q?x?=@example.com", "A <a@example.com>"]
)
def test_what_is_not_one_plain_address_gets_no_mail(shop, mailbox, customer):
    shop.load(f'order_id,customer,currency,total,status\nA-3,"{customer}",CNY,80,delivered\n')
    assert shop.json("run", "A-3")["status"] == "done" and mailbox.letters == []


def test_a_mail_server_that_is_down_delays_no_refund_and_loses_no_mail(shop, mailbox):
    shop.set(REFUND_GRAPH_SMTP_URL=f"smtp://user:hunter2@127.0.0.1:{free_port()}")
    assert shop.json("run", "A-1")["status"] == "done"
    told = shop.cli("doctor").out
    assert "mail server failed" in told and "hunter2" not in told
    shop.set(**mailbox.settings)
    shop.json("recover")
    assert len(mailbox.letters) == 1 and shop.json("doctor")["ok"]


@pytest.mark.parametrize(
    ("refusal", "later"), [("550 5.1.1 No such user", 0), ("451 Later", 1), ("554 5.7.1 Relay denied", 1)]
)
def test_only_an_address_that_does_not_exist_is_given_up_on(shop, mailbox, refusal, later):
    mailbox.refusal = refusal
    shop.json("run", "A-1")
    mailbox.refusal = None
    shop.json("recover")
    assert len(mailbox.letters) == later
