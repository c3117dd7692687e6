"""A parcel's tracking number."""

import re
import unicodedata

from graph.domain.errors import Invalid

_IN_A_MESSAGE = re.compile(r"(?<![A-Za-z0-9#@._-])[A-Za-z0-9][A-Za-z0-9-]{7,39}(?![A-Za-z0-9@_-])")
_IN_GROUPS = re.compile(r"(?<![A-Za-z0-9#-])(?:[A-Z]{2} ?)?\d{2,4}(?: \d[0-9A-Z]{0,3}){2,8}(?![A-Za-z0-9])")
_DATE_OR_PHONE = re.compile(r"\d{1,4}-\d\d?-\d{1,4}|1[3-9]\d{9}|\d{3}-\d{3,4}-\d{4}")
_OF_A_PARCEL = re.compile(
    r"(?<![a-z])(?:tracking|waybill|parcel|consignment|ups|usps|fedex|dhl|dpd|evri|royal mail|ems)(?![a-z])"
    r"|(?<!订)单号|运单|快递|物流|顺丰|[圆中申]通|韵达|极兔|德邦|邮政",
    re.IGNORECASE,
)


def tracking_key(number: str) -> str:
    """Numbers match without regard to case, width, spaces or dashes."""
    return re.sub(r"[\s-]", "", unicodedata.normalize("NFKC", number[:200])).upper()


def checked_tracking(number: str) -> str:
    if not re.fullmatch(r"(?=.*\d)[A-Z0-9]{6,40}", key := tracking_key(number)):
        raise Invalid("bad_tracking", "A tracking number has 6 to 40 letters and digits. Give the number alone.")
    return key


def mentioned_tracking(message: str) -> list[str]:
    """Return the tracking numbers in `message`.

    Digits alone could be a card or an account, so they count only as the whole message or beside a parcel keyword.
    """
    text = _IN_GROUPS.sub(lambda groups: groups[0].replace(" ", ""), unicodedata.normalize("NFKC", message))
    words = [word for word in _IN_A_MESSAGE.findall(text) if not _DATE_OR_PHONE.fullmatch(word)]
    if not (_IN_A_MESSAGE.fullmatch(text.strip(" .。!")) or _OF_A_PARCEL.search(text)):
        words = [word for word in words if word.isalnum() and not word.isdecimal()]
    return list(dict.fromkeys(tracking_key(word) for word in words if sum(map(str.isdigit, word)) >= 6))
