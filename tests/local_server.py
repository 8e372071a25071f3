"""The server without Ray or Milvus: the same app and replicas, on a thread of the test's own process."""

import asyncio
import pickle
import socket
import threading
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn

from outfitter.home import Home
from outfitter_serve.replicas.api import ApiReplica
from outfitter_serve.replicas.backends import PhotosReplica, SearchReplica, WriterReplica
from outfitter_serve.routes.app import create_app
from outfitter_serve.web.access import Keys
from support import Client


class LocalTransport:
    """Pickles calls and their results, as Ray does."""

    def __init__(self, host):
        self.host, self.running = host, asyncio.Event()
        self.running.set()

    async def __call__(self, call):
        await self.running.wait()
        return pickle.loads(pickle.dumps(await self.host.run(pickle.loads(pickle.dumps(call)))))


class LocalServer(Client):
    """`with LocalServer(home) as server` takes about a second."""

    def __init__(self, home):
        self.home, self.listener = home, socket.create_server(("127.0.0.1", 0))
        super().__init__(self.listener.getsockname()[1])

    def __enter__(self):
        started = Future()
        self.thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
        self.thread.start()
        started.result()
        return self

    def __exit__(self, *_):
        self.http.close()
        self.server.should_exit = True
        self.thread.join()

    @contextmanager
    def frozen(self, *deployments):
        """Calls to these wait until the block ends."""
        for name in deployments:
            self.loop.call_soon_threadsafe(self.transports[name].running.clear)
        try:
            yield
        finally:
            for name in deployments:
                self.loop.call_soon_threadsafe(self.transports[name].running.set)

    async def _serve(self, started):
        try:
            home, self.loop = Home(self.home), asyncio.get_running_loop()
            search = LocalTransport(SearchReplica(home, None))
            photos = LocalTransport(PhotosReplica(home, search))
            writer = LocalTransport(WriterReplica(home, photos))
            self.transports = {"search": search, "photos": photos, "writer": writer}
            self.replica = ApiReplica(home, "local", **self.transports)
            app = create_app(self.replica, Keys.from_environment())
            self.server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
        except Exception as error:
            return started.set_exception(error)
        started.set_result(None)
        return await self.server.serve([self.listener])
