"""Messages to people, sent through a library."""

from __future__ import annotations

import re

from stripelint.graph.values import (
    Class,
    Ref,
    Result,
    Site,
    Value,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import classes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import effects

_SENDERS = re.compile(
    r"django\.core\.mail\.(send_mail|send_mass_mail|mail_admins|mail_managers|.*\(\)\.send)"
    r"|a?i?o?smtplib\.(.*\.)?(sendmail|send_message|send)"
    r"|(flask_mail|flask_mailman|fastapi_mail|sendgrid|resend|postmarker|postmark|yagmail|emails"
    r"|mailjet_rest|sib_api_v3_sdk|anymail|post_office|templated_email)\.(.*\.)?send\w*"
    r"|boto3\.client\(\)\.send_(raw_|templated_)?email|twilio\..*\.messages\.create"
    r"|(telegram|telebot|aiogram)\..*\.send_?(?i:message|photo|document)"
    r"|slack_sdk\..*\.chat_postMessage"
)


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    if not _SENDERS.fullmatch(callee.name):
        return None
    given = (*arguments.frozen(state).all(), callee)
    return Result(effects.external(m, state, Kind.MAIL, callee.last, given, site))


def _inherited(
    m: Machine,
    state: State,
    cls: Class,
    subject: Value,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Value | None:
    for base in () if isinstance(subject, Class) else classes.library_bases(m, cls):
        if sent := call(m, state, Ref(f"{base.name}().{name}"), arguments, site):
            return sent
    return None


def register(hooks: Hooks) -> None:
    hooks.inherited.add(_inherited)
