"""Keeps the secrets in a server's address out of messages."""

import re
from urllib.parse import quote, unquote

_LOGIN = re.compile(r"(?!sqlite|file)[\w+.-]+://(?P<user>[^:@]*)(?::(?P<password>.*))?@", re.DOTALL)
_SETTING = re.compile(r"(?i)(?:password|passwd|pwd|token|secret|key)(?:=|%3D)([^&;]+)")


def without_password(text: str, address: str) -> str:
    """By their values, as a library may quote any piece of an address that it cannot parse."""
    secrets = _SETTING.findall(address)
    if login := _LOGIN.match(address.strip()):
        text = text.replace(login[0].partition("://")[2], "")
        password = login["password"] or login["user"]  # a token may stand alone
        secrets += [password, *(each for each in re.split(r"[/?#@:\s]", password) if len(each) > 2)]
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    for secret in sorted({form for each in secrets for form in (each, quote(each), unquote(each))}, key=len)[
        ::-1
    ]:
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text) if secret else text
    return text
