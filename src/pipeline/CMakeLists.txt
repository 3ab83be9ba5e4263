harken_part(pipeline imported::utf8proc)
