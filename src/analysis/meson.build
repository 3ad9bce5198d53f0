analysis_unit_sources = []
