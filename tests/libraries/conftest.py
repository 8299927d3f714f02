import uuid

import pytest

from testing.conftest import mongodb_url, new_postgres, postgres, redis_url  # noqa: F401

REDIS_DATABASES = ("redis", "redis/hash", "redis/set", "redis/zset", "redis/cache")


@pytest.fixture
def url_of(request, tmp_path):
    """Gives the URL of a database that no other test uses."""

    def url(server):
        if server in REDIS_DATABASES:
            return f"{request.getfixturevalue('redis_url')}?db={REDIS_DATABASES.index(server) + 1}"
        if server == "mongodb":
            return f"{request.getfixturevalue('mongodb_url')}/{uuid.uuid4().hex}"
        return request.getfixturevalue(server) if server == "postgres" else str(tmp_path / "db")

    return url
