harken_part(platform)
