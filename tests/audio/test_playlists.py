"""A file that names a host must not make Harken connect to it."""

import select
import socket

import pytest

LISTS = {
    "hls.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{url}/a.ts\n#EXT-X-ENDLIST\n",
    "concat.mp4": "ffconcat version 1.0\nfile {url}/a.wav\n",
    "dash.mpd": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period>'
    '<AdaptationSet mimeType="audio/mp4"><Representation id="1"><BaseURL>{url}/a.mp4</BaseURL>'
    "</Representation></AdaptationSet></Period></MPD>",
}


@pytest.mark.parametrize("name", LISTS)
def test_a_list_is_refused_without_a_connection(harken, tmp_path, name):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (tmp_path / name).write_text(LISTS[name].format(url=url))
        result = harken("-m", "synthetic:tiny", "-d", "cpu", tmp_path / name, check=False)
        assert result.code == 1
        assert "playlists" in result.err
        assert select.select([listener], [], [], 0)[0] == []
