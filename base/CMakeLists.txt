harken_part(platform $<$<PLATFORM_ID:Windows>:shlwapi>)
