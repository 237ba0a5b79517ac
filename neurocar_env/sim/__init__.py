"""The rules as compiled functions, which both engines call. docs/development.md has a primer."""
