"""gRPC, behind a gateway that passes a request's bytes on as a `google.api.HttpBody`."""

from stripelint.libraries.web.framework import (
    Framework,
    Part,
    Signature,
)


def _is_rpc(seen: Signature) -> bool:
    if seen.bases is None:
        return False
    is_servicer = any(name.endswith("Servicer") for name in seen.bases)
    # An interceptor may add arguments of its own.
    return seen.params == ["request", "context"] or (
        is_servicer and seen.function.name[0].isupper() and len(seen.params) > 1
    )


FRAMEWORK = Framework(name="grpc", calls=_is_rpc, parts={"data": Part.BODY})
