"""The manual's tables, which are made from results/ so that no measured figure is copied by hand."""
