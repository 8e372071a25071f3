"""The stylist study's page. It names neither methods nor articles, so raters stay blind."""

from collections.abc import Awaitable, Callable
from importlib import resources
from typing import Annotated, Any
from urllib.parse import urlencode

import jinja2
import uvicorn
from fastapi import FastAPI, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from outfitter.errors import OutfitterError
from outfitter.evaluation.study.answers import AlreadyAnsweredError, Study
from outfitter.progress import log
from outfitter_serve.launcher import check_address
from outfitter_serve.web.access import from_another_site
from outfitter_serve.web.problems import answer_errors_with_problems, problem

FILES = resources.files("outfitter_serve") / "console"


def study_app(study: Study) -> FastAPI:
    app = FastAPI(openapi_url=None)
    answer_errors_with_problems(app)
    page = jinja2.Template((FILES / "study.html").read_text("utf-8"), autoescape=True)

    @app.middleware("http")
    async def only_this_machine(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        return problem(403, "Only this page may ask") if from_another_site(request.headers) else await proceed(request)

    def show(rater: str, status: int = 200, **content: Any) -> HTMLResponse:
        # Back must ask the server again, or it would offer a trial that has been answered.
        return HTMLResponse(page.render(rater=rater.strip(), **content), status, {"Cache-Control": "no-store"})

    @app.get("/")
    def next_trial(rater: Annotated[str, Query(max_length=100)] = "") -> HTMLResponse:
        if not rater.strip():
            return show(rater)
        left, total = study.left_for(rater), len(study.trials)
        number = next(filter(study.can_show, left), None)
        tops = 0 if number is None else len(study.trials[number].tops)
        return show(rater, number=number, tops=tops, left=len(left), total=total)

    @app.post("/")
    def answer(
        rater: Annotated[str, Form(min_length=1, max_length=100)],
        trial: Annotated[int, Form()],
        accepted: Annotated[list[int] | None, Form()] = None,
        nothing: Annotated[bool, Form()] = False,
    ) -> Response:
        if bool(accepted) == nothing:
            return show(rater, 422, refusal="Tick either the tops that go with the bottom, or “Nothing goes”")
        try:
            study.answer(rater, trial, accepted or [])
        except AlreadyAnsweredError as error:
            return show(rater, 409, refusal=error)
        return RedirectResponse(f"/?{urlencode({'rater': rater})}", 303)

    @app.get("/trials/{trial}/bottom")
    @app.get("/trials/{trial}/tops/{place}")
    def picture(trial: int, place: int | None = None) -> Response:
        return Response(study.picture(trial, place), media_type="image/jpeg")

    @app.get("/console.css")
    def style() -> Response:
        return Response((FILES / "console.css").read_bytes(), media_type="text/css")

    @app.get("/study.js")
    def script() -> Response:
        return Response((FILES / "study.js").read_bytes(), media_type="text/javascript")

    return app


def serve_study(study: Study, port: int) -> None:
    check_address("127.0.0.1", port)
    if not any(map(study.can_show, range(len(study.trials)))):
        raise OutfitterError("No trial has all of its pictures. Put the shop's pictures back, or build again.")
    log.info("%d trials for each rater, at http://127.0.0.1:%d", len(study.trials), port)
    uvicorn.run(study_app(study), host="127.0.0.1", port=port, log_level="error")
