"""The one version of the full install and of the light ones."""

VERSION = "0.2.0"
