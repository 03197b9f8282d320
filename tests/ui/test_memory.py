from unittest.mock import Mock

from pcvpc_ui import memory


def test_only_a_session_that_has_been_away_too_long_is_closed(monkeypatch):
    monkeypatch.setattr(memory, "_last_seen", {"here": 0.0, "gone": 0.0, "reconnecting": 50.0})
    server = Mock(is_active_session=lambda session: session == "here")
    assert memory.close_abandoned(server, memory.GRACE_SECONDS + 1)
    assert not memory.close_abandoned(server, memory.GRACE_SECONDS + 2)
    server.close_session.assert_called_once_with("gone")
