"""The schema, migrations, import and export."""
