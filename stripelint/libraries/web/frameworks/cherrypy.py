"""CherryPy."""

from stripelint.libraries.web.framework import Framework, Passing

FRAMEWORK = Framework(
    name="cherrypy",
    packages=("cherrypy",),
    route_decorators=("expose",),
    view_methods=("POST",),
    calls=lambda seen: "cherrypy" in seen.packages and seen.function.name == "POST",
    passing=Passing.PROXY,
    proxies={"cherrypy.request": ()},
    response_proxy="cherrypy.response",
    raw_body="`cherrypy.request.body.read()`",
    refusal="raise `cherrypy.HTTPError({status})`",
)
