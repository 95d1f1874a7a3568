"""The domain types: cohort, column schema, target, mapping and clinical concepts. Nothing here reads a file."""
