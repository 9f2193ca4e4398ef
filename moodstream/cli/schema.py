"""`moodstream schema`"""

import json
from typing import Annotated

import typer

from moodstream.stream.schemas import Kind, schema_of


def schema(kind: Annotated[Kind, typer.Argument(help="The kind of record.")]) -> None:
    """Print the JSON Schema of a record."""
    print(json.dumps(schema_of(kind), indent=2))
