"""`coexpo login` and `coexpo logout`."""

import os
from typing import Annotated

import typer

from coexpo_cli.runtime import print_note

Server = Annotated[str, typer.Argument(envvar="COEXPO_SERVER", help="The service's address.")]


def login(
    server: Server, browser: Annotated[bool, typer.Option(help="Open the link in this computer's browser.")] = True
) -> None:
    """Get a key for a shared service, and keep it for later commands and for Python."""
    import webbrowser

    from coexpo_client import login as keys

    def approve(link: str, code: str) -> None:
        typer.echo(f"Open this link, on any computer, and type the code {code}:\n{link}")
        if browser:
            webbrowser.open(link)

    user = keys.login(server, approve, lambda: typer.prompt("The key that the administrator gave you", hide_input=True))
    print_note(f"Signed in as {user}.")
    if os.environ.get("COEXPO_SERVER") != server:
        print_note(f"Commands run there when COEXPO_SERVER is set to {server}")
    if os.environ.get("COEXPO_API_KEY"):
        print_note("Unset COEXPO_API_KEY, which overrules the saved key.")


def logout(server: Server) -> None:
    """Forget this computer's key for a service, and revoke it if you made it."""
    from coexpo_client import login as keys

    print_note("Signed out." if keys.logout(server) else "No key is kept for that service.")
