"""Watches redis-py, sync and async. A pipeline is one operation, as it is sent as one."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import redis
import redis.asyncio

from stripelint.testing.clock import HOURS
from stripelint.testing.operations import Kind, Operation
from stripelint.testing.stores import staging
from stripelint.testing.stores.drivers import is_reported, replaced

_READS = frozenset(
    """EXISTS GET HEXISTS HGET HGETALL HKEYS HLEN HMGET KEYS LINDEX LLEN LRANGE MGET PING PTTL SCAN
    SCARD SISMEMBER SMEMBERS SMISMEMBER TTL TYPE UNWATCH WATCH ZCARD ZRANGE ZSCORE""".split()
)


def _operation(commands: Sequence[Sequence[Any]], *, awaited: bool) -> Operation | None:
    if not commands or is_reported("redis"):
        return None
    kind = Kind.READ if all(command[0] in _READS for command in commands) else Kind.WRITE
    label = ", ".join(" ".join(map(str, command[:2])) for command in commands)
    return Operation(kind, f"Redis {label[:58]}", awaited=awaited)


def _unaged(commands: Sequence[Sequence[Any]]) -> list[Any]:
    """The keys that are used for the first time since the clock was moved."""
    aged = staging.stages[-1].days_later
    if aged is None:
        return []
    keys = [command[1] for command in commands if command[1:] and command[1] not in aged]
    aged.update(keys)
    return keys


def _has_expired(seconds_left: int) -> bool:
    return 0 <= seconds_left < HOURS * 3600


def _before(client: Any, commands: Sequence[Sequence[Any]]) -> None:
    for key in _unaged(commands):
        # A pipeline would only queue these.
        plain = redis.Redis(connection_pool=client.connection_pool)
        if _has_expired(_send(plain, "TTL", key)):
            _send(plain, "DEL", key)
    if staging.fails(_operation(commands, awaited=False)):
        raise redis.ConnectionError(staging.INJECTED)


async def _before_async(client: Any, commands: Sequence[Sequence[Any]]) -> None:
    for key in _unaged(commands):
        plain = redis.asyncio.Redis(connection_pool=client.connection_pool)
        if _has_expired(await _send_async(plain, "TTL", key)):
            await _send_async(plain, "DEL", key)
    if await staging.fails_async(_operation(commands, awaited=True)):
        raise redis.ConnectionError(staging.INJECTED)


def _command(real: Callable[..., Any], client: Any, *args: Any, **options: Any) -> Any:
    _before(client, [args])
    return real(client, *args, **options)


async def _command_async(real: Callable[..., Any], client: Any, *args: Any, **options: Any) -> Any:
    await _before_async(client, [args])
    return await real(client, *args, **options)


def _pipeline(real: Callable[..., Any], pipe: Any, *args: Any, **options: Any) -> Any:
    _before(pipe, [command for command, _ in pipe.command_stack])
    return real(pipe, *args, **options)


async def _pipeline_async(real: Callable[..., Any], pipe: Any, *args: Any, **options: Any) -> Any:
    await _before_async(pipe, [command for command, _ in pipe.command_stack])
    return await real(pipe, *args, **options)


_send: Callable[..., Any] = redis.Redis.execute_command
_send_async: Callable[..., Any] = redis.asyncio.Redis.execute_command


def watching() -> AbstractContextManager[None]:
    return replaced(
        [
            (redis.Redis, "execute_command", _command),
            (redis.client.Pipeline, "immediate_execute_command", _command),
            (redis.client.Pipeline, "execute", _pipeline),
            (redis.asyncio.Redis, "execute_command", _command_async),
            (redis.asyncio.client.Pipeline, "immediate_execute_command", _command_async),
            (redis.asyncio.client.Pipeline, "execute", _pipeline_async),
        ]
    )
