"""Redacting credentials from what a server sends back."""

import base64
import json
from urllib.parse import quote, quote_plus, unquote, unquote_plus, urlsplit

SHORTEST_IN_REPLY = 12  # a shorter one may be an ordinary word or a number


class Secrets:
    """The key, and a URL's user, password and query values, in each form that a request or its echo has."""

    def __init__(self, url: str, key: str) -> None:
        parts = urlsplit(url)
        user = parts.username or ""
        password = parts.password or ""
        written = {key, password or user, *(pair.rpartition("=")[2] for pair in parts.query.split("&"))}
        plain = written | set(map(unquote, written)) | set(map(unquote_plus, written))
        if user or password:
            plain.add(base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode().rstrip("="))
        forms = {form for each in plain for form in (each, quote(each, ""), quote_plus(each), json.dumps(each)[1:-1])}
        forms |= {form.replace("/", "\\/") for form in forms}
        self._forms = sorted(filter(None, forms), key=len, reverse=True)

    def hidden_in(self, text: str, shortest: int = 1) -> str:
        for form in self._forms:
            if len(form) >= shortest:
                text = text.replace(form, "***")
        return text

    def hidden_in_reply(self, body: str) -> str:
        return self.hidden_in(body, SHORTEST_IN_REPLY)
