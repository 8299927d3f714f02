"""Streamlit, whose pages are scripts that read the query string."""

from stripelint.libraries.web.framework import (
    Framework,
)

FRAMEWORK = Framework(
    name="streamlit",
    calls=lambda seen: "query_params" in seen.function.words and "streamlit" in seen.packages,
    proxies={"streamlit.query_params": ("query",)},
    raising={"streamlit.stop": "SystemExit"},
)
