"""The component's entry point."""

from isoform_sdk.component import export
from provider import Service

Lifecycle = export(Service())
