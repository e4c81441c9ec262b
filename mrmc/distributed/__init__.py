"""Read clustering as rounds of tasks that exchange tables, with the embedded engine's result."""
