"""Prints a stack with a namespace and a quota for each team."""

import json
import os
import sys
from typing import TypedDict


class Config(TypedDict):
    """The keys that Isoform.yaml declares."""

    teams: dict[str, int]


class Resource(TypedDict):
    """An entry of `resources`."""

    type: str
    properties: dict[str, object]


def reference(resource: str, path: str) -> str:
    """Return an expression for an output, which also makes its user wait for it."""
    return f"${{resources['{resource}'].{path}}}"


def team_resources(stack: str, team: str, pods: int) -> dict[str, Resource]:
    """Return one team's namespace and quota, by name."""
    return {
        team: {
            "type": "kubernetes:v1/Namespace",
            "properties": {
                "metadata": {
                    "name": f"{team}-${{stack.slug}}",
                    "annotations": {"example.com/stack": stack},
                },
            },
        },
        f"{team}-quota": {
            "type": "kubernetes:v1/ResourceQuota",
            "properties": {
                "metadata": {
                    "name": "pods",
                    "namespace": reference(team, "metadata.name"),
                },
                "spec": {"hard": {"pods": str(pods)}},
            },
        },
    }


def main() -> None:
    """Print the stack as JSON."""
    config: Config = json.loads(os.environ["ISOFORM_CONFIG"])
    resources: dict[str, Resource] = {}
    for team, pods in config["teams"].items():
        resources |= team_resources(os.environ["ISOFORM_STACK"], team, pods)
    namespaces = [reference(team, "metadata.name") for team in config["teams"]]
    json.dump(
        {"resources": resources, "outputs": {"namespaces": namespaces}}, sys.stdout
    )


if __name__ == "__main__":
    main()
