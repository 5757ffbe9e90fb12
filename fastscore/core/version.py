"""The version of this release, which results record."""

VERSION = "0.1.0"
