harken_part(options)
