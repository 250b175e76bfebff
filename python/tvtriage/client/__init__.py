"""What `import tvtriage` offers: a thin client of the program and its JSON."""
