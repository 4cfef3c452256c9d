"""What a server means by an error. OpenAI, Ollama, vLLM, llama.cpp and Gemini each word a cause their own way."""

import re
from dataclasses import dataclass

MAX_WAIT_S = 120.0  # a longer wait is an hour's or a day's quota
_PICTURE_CAP = re.compile(
    r"(?:at most|up to|maximum of|more than|only|only supports) (\d{1,6}|one) image"
    r"|too many images|multiple images|single image|payload size"
)
_TEXT_ONLY = re.compile(
    r"not (?:a )?multimodal|(?:image|vision)[\w ]{0,40} (?:not|only) supported|support (?:image|vision|multimodal)"
    r"|mmproj|required for image input|at most 0 image|unknown variant `image_url`"
)
_TOOLS = re.compile(r"\btool(?:s|[ _-](?:choice|call|use))|function[ _]call")
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|maximum model length|tokens\W* is too large"
    r"|(?:prompt|input) (?:is )?too long|input token count.{0,40} exceeds"
)
_RAN_OUT = re.compile(r"output limit was reached|could not finish the message")
_WAIT = re.compile(r'(?:"retrydelay": ?"|(?:retry|try again) in )(\d+(?:\.\d+)?)s')


@dataclass(frozen=True)
class Refusal:
    status: int
    said: str  # the whole body, in lower case
    retry_after: str = ""

    @property
    def text_only(self) -> bool:
        return bool(_TEXT_ONLY.search(self.said))

    @property
    def takes_no_tools(self) -> bool:
        return self.status in (400, 404, 422, 500, 501) and bool(_TOOLS.search(self.said))

    @property
    def too_long(self) -> bool:
        """For the model's context: the request, or the reply that it asks room for."""
        return bool(_TOO_LONG.search(self.said))

    @property
    def ran_out_of_tokens(self) -> bool:
        """The reply reached its limit while the model was still thinking."""
        return self.status == 400 and bool(_RAN_OUT.search(self.said))

    @property
    def filtered(self) -> bool:
        return self.status == 400 and bool(re.search("content_filter|content_policy", self.said))

    def picture_cap(self, sent: int) -> int | None:
        """How many pictures to try next, if their number is the trouble."""
        cap = _PICTURE_CAP.search(self.said)
        if sent < 2 or "at most 0 " in self.said or not (cap or self.status == 413):
            return None
        stated = int((cap[1] or "0").replace("one", "1")) if cap else 0
        return stated if 0 < stated < sent else sent // 2

    def wait_s(self, failures: int) -> float | None:
        """How long until the same request may work, or None if waiting is no use."""
        is_transient = self.status in (408, 409, 429) or self.status >= 500
        if not is_transient or self.text_only or self.too_long or "insufficient_quota" in self.said:
            return None
        if stated := re.fullmatch(r"(\d+(?:\.\d+)?)", self.retry_after) or _WAIT.search(self.said):
            return float(stated[1]) if float(stated[1]) <= MAX_WAIT_S else None
        # Rate limits count by the minute, so the default three waits must add up to one.
        return backoff_s(failures, 10.0 if self.status == 429 else 0.5)

    @property
    def advice(self) -> str:
        if self.status == 429:
            return "The account's quota or rate limit is spent. Run again later; cached replies cost nothing."
        if self.status in (401, 403) or "api key" in self.said:
            return "The key was not accepted: check OPENAI_API_KEY."
        if self.text_only:
            return "This model takes no pictures: name a vision model with --vlm-model."
        if self.status in (404, 405):
            return "Check --vlm-model, and that --vlm-url is the base URL, which usually ends in /v1."
        if self.too_long:
            return "Raise the server's context length, or tile the pictures with a low --vlm-max-images."
        return "See the server's log. If the request is too large, set a low --vlm-max-images."


def backoff_s(failures: int, first_s: float = 0.5) -> float:
    return min(first_s * 2.0**failures, 60.0)
