"""What a map's last report has drawn, so that the next draws only what has changed."""

import json
import re
from contextlib import suppress
from typing import Any

_DATA = '<script id="data" type="application/json">'
_THUMBNAIL = re.compile(r'<img data-key="(\w+)" src="([^"]+)"')


class EarlierPage:
    """Its thumbnails and photos, each under a hash of what it was drawn from. Escaped text cannot imitate them."""

    def __init__(self, page: str = "") -> None:
        before, _, after = page.partition(_DATA)
        self.thumbnails: dict[str, str] = dict(_THUMBNAIL.findall(before))
        self.photos: dict[str, dict[str, Any]] = {}
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # there is none, or an earlier release's
            photos = json.JSONDecoder().raw_decode(after)[0]["photos"]
            self.photos = {photo["key"]: photo for photo in photos.values()}
