harken_part(pipeline imported::utf8proc)
target_compile_options(harken_pipeline PRIVATE -O3)  # It passes over every sample several times.
