"""From a table and a spec to a design: the model as numbers, and what each number means."""
