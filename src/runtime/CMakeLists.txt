harken_part(runtime)
