"""The stylist study's page. It names neither methods nor articles, so raters stay blind."""

from collections.abc import Awaitable, Callable
from importlib import resources
from typing import Annotated
from urllib.parse import urlencode

import jinja2
import uvicorn
from fastapi import FastAPI, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from outfitter.progress import log
from outfitter.study import Study
from outfitter_serve.access import from_another_site
from outfitter_serve.launcher import check_address
from outfitter_serve.problems import answer_errors_with_problems, problem

FILES = resources.files("outfitter_serve") / "console"


def study_app(study: Study) -> FastAPI:
    app = FastAPI(openapi_url=None)
    answer_errors_with_problems(app)
    page = jinja2.Template((FILES / "study.html").read_text("utf-8"), autoescape=True)

    @app.middleware("http")
    async def only_this_machine(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        return problem(403, "Only this page may ask") if from_another_site(request.headers) else await proceed(request)

    @app.get("/")
    def next_trial(rater: Annotated[str, Query(max_length=100)] = "") -> HTMLResponse:
        left = study.left_for(rater.strip())
        number, total = next(iter(left), None), len(study.trials)
        tops = 0 if number is None else len(study.trials[number].tops)
        return HTMLResponse(
            page.render(rater=rater.strip(), number=number, tops=tops, done=total - len(left), total=total)
        )

    @app.post("/")
    def answer(
        rater: Annotated[str, Form(min_length=1, max_length=100)],
        trial: Annotated[int, Form()],
        accepted: Annotated[list[int] | None, Form()] = None,
    ) -> RedirectResponse:
        study.answer(rater, trial, accepted or [])
        return RedirectResponse(f"/?{urlencode({'rater': rater})}", 303)

    @app.get("/trials/{trial}/bottom")
    @app.get("/trials/{trial}/tops/{place}")
    def picture(trial: int, place: int | None = None) -> Response:
        return Response(study.picture(trial, place), media_type="image/jpeg")

    @app.get("/console.css")
    def style() -> Response:
        return Response((FILES / "console.css").read_bytes(), media_type="text/css")

    return app


def serve_study(study: Study, port: int) -> None:
    check_address("127.0.0.1", port)
    log.info("%d trials for each rater, at http://127.0.0.1:%d", len(study.trials), port)
    uvicorn.run(study_app(study), host="127.0.0.1", port=port, log_level="error")
