"""The FastAPI application."""

import warnings

from fastapi import FastAPI
from prometheus_client import CollectorRegistry, ProcessCollector
from pydantic.warnings import UnsupportedFieldAttributeWarning

import coexpo
from coexpo_api import error_responses, openapi, page
from coexpo_api.metrics import ServiceCollector
from coexpo_api.middleware.auth import AuthMiddleware
from coexpo_api.middleware.hang_up import HangUpMiddleware
from coexpo_api.middleware.logging import LoggingMiddleware
from coexpo_api.routes import (
    account,
    batches,
    combining,
    datasets,
    draws,
    jobs,
    models,
    monitoring,
    projects,
    results,
    sign_on,
)
from coexpo_api.service import Service


def create_app(service: Service) -> FastAPI:
    # FastAPI provokes this warning and hides it, except for models that are built on first use, as the spec's are.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    app = FastAPI(
        title="coexpo",
        version=coexpo.__version__,
        description=openapi.DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"logs": False},  # its logs would carry the messages of exceptions, which may quote cells
    )
    app.state.service = service
    app.state.registry = registry = CollectorRegistry()
    registry.register(ServiceCollector(service.database))
    ProcessCollector(registry=registry)
    for routes in datasets, combining, jobs, draws, batches, results, projects, models, account, monitoring, sign_on:
        app.include_router(routes.router)
    if service.settings.oidc_issuer:
        from coexpo_api.auth.provider import Provider  # Authlib is slow to load

        app.state.provider = Provider(service.settings)
        app.include_router(sign_on.with_provider)
    openapi.install(app)
    page.mount(app)
    error_responses.handle_errors(app)
    app.add_middleware(HangUpMiddleware)
    app.add_middleware(AuthMiddleware, service=service)
    app.add_middleware(LoggingMiddleware, registry=registry)
    return app
