"""The Ray Serve application: the API, and the search, photo and writer deployments behind it."""

import os
from typing import Any, cast

from pydantic import PositiveInt
from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle
from starlette.types import ASGIApp

from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.schemas import Input, checked
from outfitter_serve.calls.remote import Call, Transport
from outfitter_serve.replicas.api import ApiReplica
from outfitter_serve.replicas.backends import PhotosReplica, SearchReplica, WriterReplica
from outfitter_serve.routes.app import create_app
from outfitter_serve.web.access import Keys

# As many as HAProxy lets in. Ray has one queue for every kind of call, so the limits that count are in `queues`.
MAX_ONGOING_REQUESTS = 4096
Handle = DeploymentHandle[Any]


class Arguments(Input):
    """The `args` of a Serve config. `writer_resource` is a resource that only the journal's node has.

    Secrets reach replicas through their nodes' environment, and `needs` names those that must be there.
    """

    home: str
    milvus_uri: str | None = None
    replicas: PositiveInt = 1
    writer_resource: str | None = None
    needs: list[str] = ["OUTFITTER_REDIS_URL", "OUTFITTER_MILVUS_URI", "OUTFITTER_READ_KEYS"]  # noqa: RUF012

    def opened(self) -> Home:
        if missing := [name for name in self.needs if not os.environ.get(name)]:
            raise OutfitterError(f"{' and '.join(missing)} must be set on every node of the cluster")
        return Home(self.home)


def transport(handle: Handle) -> Transport:
    async def send(call: Call) -> Any:
        try:
            return await handle.run.remote(call)
        except RayTaskError:
            raise
        except (RayError, RayServeException) as error:
            raise ConnectionError from error

    return send


@serve.ingress()
class ApiDeployment:
    def __init__(self, arguments: Arguments, search: Handle, photos: Handle, writer: Handle) -> None:
        name = serve.get_replica_context().replica_id.unique_id
        self.replica = ApiReplica(arguments.opened(), name, transport(search), transport(photos), transport(writer))

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return create_app(self.replica, Keys.from_environment())


class SearchDeployment(SearchReplica):
    def __init__(self, arguments: Arguments) -> None:
        from outfitter.stores.index import milvus_uri

        super().__init__(arguments.opened(), arguments.milvus_uri or milvus_uri())


class PhotosDeployment(PhotosReplica):
    def __init__(self, arguments: Arguments, search: Handle) -> None:
        super().__init__(arguments.opened(), transport(search))


class WriterDeployment(WriterReplica):
    def __init__(self, arguments: Arguments, photos: Handle) -> None:
        super().__init__(arguments.opened(), transport(photos))


def application(args: dict[str, Any]) -> serve.Application:
    """Takes the fields of `Arguments`."""
    arguments = checked(Arguments, args)

    def deployment(kind: type, name: str, resources: dict[str, float] | None = None, **options: Any) -> Any:
        # Ray's access logs would hold customers' ids.
        logs = {"enable_access_log": False, "encoding": "JSON"}
        # A replica that is tied to one node must not wait for others to leave it a core.
        actor = {"num_cpus": 0 if resources else 0.1, "resources": resources or {}}
        options |= {"health_check_period_s": 2, "max_ongoing_requests": MAX_ONGOING_REQUESTS}
        return serve.deployment(kind, name=name, logging_config=logs, ray_actor_options=actor, **options)

    pinned = {arguments.writer_resource: 0.001} if arguments.writer_resource else None
    search = deployment(SearchDeployment, "search").bind(arguments)
    photos = deployment(PhotosDeployment, "photos").bind(arguments, search)
    writer = deployment(WriterDeployment, "writer", pinned).bind(arguments, photos)
    api = deployment(ApiDeployment, "api", num_replicas=arguments.replicas)
    return cast(serve.Application, api.bind(arguments, search, photos, writer))
