"""What only a chart that existed before needs: finding it, and checking it without changing it."""
