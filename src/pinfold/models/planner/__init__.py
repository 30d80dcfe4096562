"""The cheapest SafetyPin fleet that meets some goals, from formulas."""
