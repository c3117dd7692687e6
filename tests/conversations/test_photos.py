"""Photos from a phone: what is taken, what is kept of them, and who sees them."""

import io

import httpx
import pytest
from PIL import Image
from pillow_heif import register_heif_opener

from graph.domain.errors import Invalid, NotFound
from tests.web.served import InProcessServer

register_heif_opener()
ORIENTATION, MAKER = 0x0112, 0x010F


def picture(kind="JPEG", size=(60, 40), colour="red", **options):
    saved = io.BytesIO()
    Image.new("RGB", size, colour).save(saved, kind, **options)
    return saved.getvalue()


@pytest.fixture
def case(store):
    desk = store.desk()
    return desk, desk.open("ORD-8842", customer="demo", reason_code="damaged").thread


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_a_photo_is_kept_upright_and_without_its_metadata(store, case, kind):
    desk, thread = case
    exif = Image.Exif()
    exif.update({ORIENTATION: 6, MAKER: "private-maker"})
    kept = desk.photos.jpeg(desk.photos.add(thread, picture(kind, (3000, 1500), exif=exif.tobytes()) + b"trailer"))
    shown = Image.open(io.BytesIO(kept))
    assert (shown.format, shown.size, dict(shown.getexif())) == ("JPEG", (1024, 2048), {})
    assert shown.getpixel((9, 9))[0] > 240 and not store.holds("private-maker") and b"trailer" not in kept


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (lambda: b"", "not_a_photo"),
        (lambda: b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not_a_photo"),
        (lambda: picture("GIF"), "not_a_photo"),
        (lambda: picture("PNG", (900, 900))[:200], "not_a_photo"),
        (lambda: picture("HEIF")[:-40], "not_a_photo"),
        (lambda: picture() + bytes(20 * 2**20), "photo_too_large"),
        (lambda: picture("PNG", (9000, 8000)), "photo_too_large"),
    ],
)
def test_anything_else_is_refused(case, data, code):
    desk, thread = case
    with pytest.raises(Invalid) as refusal:
        desk.photos.add(thread, data())
    assert refusal.value.code == code and desk.photos.of_case(thread) == []


def test_a_case_takes_ten_and_the_same_one_once(case):
    desk, thread = case
    ids = [desk.photos.add(thread, picture(size=(9 + n % 10, 9))) for n in range(12)]
    with pytest.raises(Invalid, match="at most 10"):
        desk.photos.add(thread, picture())
    assert ids[:2] == ids[10:] and desk.case(thread).refunds[0].photos == 10


def test_a_photo_is_asked_for_from_the_policys_amount_until_one_comes(store):
    store.policy('[limits.CNY]\nphoto_from = "50"')
    desk = store.desk()
    waiting = desk.confirm(desk.open(message="ORD-001 is broken, please refund", customer="demo").thread, True)
    assert waiting.status == "awaiting_approval" and "add a photo" in waiting.reply
    desk.photos.add(waiting.thread, picture())
    assert "add a photo" not in desk.case(waiting.thread).reply and store.paid() == []


def test_photos_come_back_from_a_backup_and_go_with_their_customer(store, case):
    desk, thread = case
    photo = desk.photos.add(thread, picture())
    kept = desk.photos.jpeg(photo, customer="demo")
    with pytest.raises(NotFound):
        desk.photos.jpeg(photo, customer="someone-else")
    desk.confirm(thread, False)
    store.json("backup", "saved.backup")
    store.json("prune", "--customer", "demo")
    with pytest.raises(NotFound):
        desk.photos.jpeg(photo)
    store.start_afresh("restored", postgres=bool(store.cluster))
    store.json("restore", "saved.backup")
    assert store.desk().photos.jpeg(photo) == kept
    store.json("prune", "--older-than", "0")
    assert store.desk().photos.of_case(thread) == []


def test_photos_go_through_the_api(store, case):
    served, url = InProcessServer(store), f"/api/cases/{case[1]}/photos"
    agent = served.client("agent")
    photo = agent.post(url, files={"file": ("a.heic", picture("HEIF") + bytes(2**21))}).json()
    assert agent.get(url).json() == [photo]
    shown = agent.get(f"/api/photos/{photo['id']}")
    assert shown.headers["content-type"] == "image/jpeg" and Image.open(io.BytesIO(shown.content)).size == (60, 40)
    assert httpx.get(f"{served.url}/api/photos/{photo['id']}").status_code == 401
    assert agent.post(url, files={"file": ("a.jpg", b"text")}).json()["code"] == "not_a_photo"
    assert agent.post(url, files={"other": ("a.jpg", picture())}).status_code == 422
    assert agent.post("/api/cases/none/photos", files={"file": ("a.jpg", picture())}).status_code == 404
