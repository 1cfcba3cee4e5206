"""Serves the extended moto on a free loopback port, prints its URL, and stops at the end of stdin."""

import logging
import sys
import threading

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, MotoRequestHandler, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

from . import (  # noqa: F401
    buckets,
    events,
    gaps,
    instances,
    policy_simulator,
    registry,
    run_command,
    secrets,
    versions,
    waits,
)

logger = logging.getLogger(__name__)
moto = DomainDispatcherApplication(create_backend_app)


@Request.application
def application(request: Request) -> Response:
    """Answers one request at a time, since moto's backends have no locks."""
    with waits.lock:
        if request.path.startswith(waits.SIGNAL_PATH):
            return waits.receive(request)
        try:
            return Response.from_app(moto, request.environ, buffered=True)
        except Exception as error:
            logger.exception("moto failed")
            # Not 500, which the provider would patiently try again.
            return Response(f"moto failed: {error!r}", 400)


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, application, threaded=True, request_handler=MotoRequestHandler)
waits.endpoint = f"http://127.0.0.1:{server.port}"
threading.Thread(target=server.serve_forever, daemon=True).start()
print(waits.endpoint, flush=True)
sys.stdin.read()
instances.stop_all()
