"""What finance does in the browser: a period's file, and payouts in bulk."""

import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from graph.gateways.base import Outcome, Result
from graph.ledger import refunds
from graph.refunds import outcomes
from tests.web import staff
from tests.web.staff import PHONE, add_users, fits_the_screen, signed_in

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit
ORDERS = "order_id,customer,currency,total,status,sku,item,quantity,unit_price\n" + "".join(
    f"A-{n},c{n},CNY,{20 * n},delivered,MUG,=Mug,2,{10 * n}\n" for n in range(1, 5)
)


def at(desk, moment):
    desk._app.books.now = lambda: datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()


def test_a_period_sums_to_the_money_that_left_in_it_in_the_readers_time_zone(store, served, visit):
    add_users(store, lead="reviewer")
    store.load(ORDERS, "manual", "--shop", "mugs")
    desk = store.desk()
    at(desk, "2026-01-20T12:00")
    made = [desk.open(f"A-{n}", items={"MUG": 1}, reason_code="damaged").refunds[0] for n in range(1, 5)]
    for refund, moment in zip(made, ("2026-01-31T15:00", "2026-01-31T17:00", "2026-01-25T12:00"), strict=False):
        at(desk, moment)
        desk.payouts.record_paid(refund.id, "T-1")
    at(desk, "2026-02-10T12:00")
    with (books := desk._app.books).database.read() as connection:
        bounced = refunds.get(connection, made[2].id)
    outcomes.record(books, bounced, Outcome(Result.FAILED))

    page = visit("lead", timezone_id="Asia/Shanghai")
    page.goto("/export")
    months = []
    for first, last in (("2026-01-01", "2026-01-31"), ("2026-02-01", "2026-02-28")):
        page.get_by_label("First day").fill(first)
        page.get_by_label("Last day").fill(last)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        months.append(list(csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig")))))
    assert [[Decimal(row["paid"]) for row in rows] for rows in months] == [[10, 30], [20, -30]]
    assert {(row["shop"], row["reason_code"], row["items"]) for row in months[0]} == {("mugs", "damaged", "'=Mug × 1")}
    assert (
        sum(Decimal(row["paid"]) for row in store.json("export"))
        == 30
        == sum(Decimal(row["paid"]) for row in store.json("export", "--by", "paid"))
    )
    client = signed_in(served, "lead")[0]
    for bad in ("first=2026-02-01&last=2026-01-01", "first=2026-01-01", "first=2026-01-01&last=2026-01-02&zone=../x"):
        assert client.get(f"/export?{bad}").status_code == 422


def test_payouts_show_what_is_owed_and_a_bulk_record_names_what_it_refused(store, served, visit):
    add_users(store, lead="reviewer")
    store.load(ORDERS, "manual")
    for n in range(1, 5):
        store.json("run", f"A-{n}")
    page = visit("lead", **PHONE)
    page.goto("/payouts")
    expect(page.locator("#total")).to_contain_text("(4): ¥200.00")
    store.load(ORDERS.replace("80,delivered", "80,disputed"), "manual")
    page.get_by_role("button", name="Tick all").click()
    page.get_by_label("Select A-1").uncheck()
    page.get_by_label("Their reference").fill("BATCH-7")
    page.get_by_role("button", name="Record the ticked").click()
    expect(page.get_by_role("alert")).to_contain_text("A-4")
    page.reload()
    expect(page.get_by_role("alert")).to_have_count(1)
    expect(page.locator("#total")).to_contain_text("(1): ¥20.00")
    assert fits_the_screen(page) and store.statuses() == [
        "awaiting_payout",
        "succeeded",
        "succeeded",
        "awaiting_payout",
    ]


def test_the_overview_has_the_reasons_and_products_of_what_was_paid(store, served, visit):
    add_users(store, lead="reviewer")
    store.load(ORDERS + "A-9,c9,CNY,9,delivered,TEA,Tea,1,9\n")
    for asked in (["A-1", "--item", "MUG"], ["A-1"], ["A-2"], ["A-3", "--amount", "5"]):
        store.json("run", *asked, "--reason-code", "damaged")
    store.json("run", "A-9", "--reason-code", "wrong_item")
    page = visit("lead")
    page.goto("/overview")
    expect(page.locator("#reasons td")).to_contain_text(["Damaged", "3", "¥60.00", "Wrong item", "1", "¥9.00"])
    expect(page.locator("#products td")).to_have_text(["=Mug", "× 4", "Tea", "× 1"])


def test_the_hour_that_comes_twice_at_midnight_belongs_to_one_period(store):
    store.load(ORDERS, "manual")
    at(desk := store.desk(), "2025-10-30T21:30")  # Cairo's clocks have just gone back from midnight
    desk.payouts.record_paid(desk.open("A-1").refunds[0].id, "T-1")
    days = [date(2025, 10, 30), date(2025, 10, 31)]
    assert [len(list(desk.finance.export(day, day, by="paid", zone="Africa/Cairo"))) for day in days] == [1, 0]
    assert len(list(desk.finance.export(None, date.max))) == 1


def test_a_bulk_record_leaves_out_one_that_the_shop_has_since_shown_as_refunded(store, served):
    add_users(store, lead="reviewer")
    store.load(ORDERS, "manual")
    ids = [store.json("run", order)["refunds"][0]["id"] for order in ("A-1", "A-2")]
    store.load("order_id,customer,currency,total,status,refunded\nA-1,c1,CNY,20,delivered,20\n", "manual")
    client, token = signed_in(served, "lead")
    answer = client.post("/payouts/paid", data={"csrf": token, "refund": ids, "reference": "T-1"})
    assert 'role="alert"' in answer.text and store.statuses() == ["awaiting_payout", "succeeded"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_period_offered_ends_on_the_readers_own_today(store, served, visit, zone):
    add_users(store, lead="reviewer")
    page = visit("lead", timezone_id=zone)
    page.clock.set_fixed_time(now := datetime(2026, 3, 1, 10, 30, tzinfo=UTC))
    page.goto("/export")
    today = now.astimezone(ZoneInfo(zone)).date()
    expect(page.get_by_label("Last day")).to_have_value(str(today))
    expect(page.get_by_label("First day")).to_have_value(str(today.replace(day=1)))
