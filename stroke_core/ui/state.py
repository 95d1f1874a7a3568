"""Page state that survives a page switch, Back and a reload, and actions that run once.

The session holds every value, and widgets and the URL mirror it. The URL is read only after a navigation, because a
browser that sends two changes in quick succession sends an outdated URL with the second.

| Function                          | For                                               | Stored in                 |
| --------------------------------- | ------------------------------------------------- | ------------------------- |
| `bind_parameter`, `get_parameter` | a view setting; `selection.py` builds on them     | the URL                   |
| `open_draft`                      | a form, which may contain a file's column names   | memory; its id in the URL |
| `open_draft(private=True)`        | patient values and unsaved uploads                | the session's memory      |
| `run_once`                        | an action that creates or deletes something       |                           |
"""

import hashlib
import time
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from threading import Lock, RLock
from typing import Any, NoReturn

import streamlit as st
from cachetools import LRUCache
from streamlit.runtime.scriptrunner import get_script_run_ctx

from stroke_core.server.login import get_current_owner

_REPEAT_WINDOW_SECONDS = 2.0
_URL_UPDATE_SECONDS = 5.0  # the longest that a browser is expected to take to receive a new URL
_MAX_SHARED_DRAFTS = 10_000

_shared_drafts: LRUCache[tuple[str, str], dict[str, Any]] = LRUCache(_MAX_SHARED_DRAFTS)  # by owner and draft id
_shared_drafts_lock = Lock()


@dataclass
class _SessionState:
    page: str | None = None
    run_started_at: float = 0.0
    query: dict[str, str] = field(default_factory=dict)
    replaced_queries: list[tuple[float, dict[str, str]]] = field(default_factory=list)  # with the time of replacement
    pending: dict[str, str | None] = field(default_factory=dict)  # assignments that no widget has read yet
    parameters: dict[tuple[str, str], str | None] = field(default_factory=dict)  # by name and scope
    drafts: dict[tuple[str, str], Draft] = field(default_factory=dict)  # by name and scope
    displayed: dict[str, Any] = field(default_factory=dict)  # by widget key
    drawn_keys: set[str] = field(default_factory=set)  # of the widgets in this script run
    removed_keys: set[str] = field(default_factory=set)  # of the widgets that `stop_page` removed from the browser
    actions: dict[Hashable, tuple[float, Any]] = field(default_factory=dict)  # completion time and result
    action_lock: RLock = field(default_factory=RLock)


def begin_page(page: str) -> None:
    """Read the URL if the user has navigated. Call it once in each script run, before the page with the path `page`."""
    state, query, context = _get_state(), st.query_params.to_dict(), get_script_run_ctx()
    state.run_started_at, state.drawn_keys = time.monotonic(), set()
    is_history_navigation = bool(context and context.is_history_navigation)
    if page != state.page or is_history_navigation or (query != state.query and not _is_outdated(state, query)):
        # Back resets what the earlier URL lacks, whereas a link leaves it as it was.
        removed = dict.fromkeys(state.query) if is_history_navigation and page == state.page else {}
        state.page, state.pending, state.query, state.replaced_queries = page, removed | query, query, []
        if run_id := query.get("run"):
            state.parameters["run", ""] = run_id  # a link to a run puts it in focus on every page
    elif query != state.query:
        st.query_params.from_dict(state.query)


def stop_page() -> NoReturn:
    """End the page here. Use it instead of `st.stop`, after which a widget that returns would show no value.

    The browser drops the widgets that were not drawn, while the session keeps their values and would not resend them.
    """
    state = _get_state()
    state.removed_keys |= state.displayed.keys() - state.drawn_keys
    st.stop()


def get_current_page() -> str:
    """Return the path that `begin_page` was last called with."""
    return _get_state().page or ""


def expect_navigation() -> None:
    """Make the next script run read the URL, even if it is one that the page has just had."""
    _get_state().page = None


def get_parameter(name: str, scope: str = "") -> str | None:
    """Return the URL parameter `name`, or None for its default.

    Each `scope`, such as a run's id, has a value of its own, which is restored when the user returns to that scope.
    """
    state = _get_state()
    if name in state.pending:
        state.parameters[name, scope] = state.pending.pop(name)
    value = state.parameters.get((name, scope))
    _write_url(name, value)
    return value


def peek_parameter(name: str, scope: str = "") -> str | None:
    """Return what `get_parameter` would, without adding the parameter to this page's URL."""
    state = _get_state()
    return state.pending.get(name, state.parameters.get((name, scope)))


def set_parameter(name: str, value: str | None, scope: str = "") -> None:
    """Assign the URL parameter `name` in `scope`; None restores its default. Its widget shows it when next drawn."""
    state = _get_state()
    state.pending.pop(name, None)
    state.parameters[name, scope] = value
    _write_url(name, value)


def forget_item(item_id: str) -> None:
    """Clear every selection of `item_id`, after the user has deleted that cohort, run or model in this session."""
    state = _get_state()
    state.parameters = {key: value for key, value in state.parameters.items() if value != item_id}
    state.pending = {name: value for name, value in state.pending.items() if value != item_id}
    for name in [name for name, value in state.query.items() if value == item_id]:
        _write_url(name, None)


def bind_parameter[T](
    name: str, default: T, parse: Callable[[str], T], serialize: Callable[[T], str] = str, scope: str = ""
) -> str:
    """Return the `key` for a widget whose value is the URL parameter `name`. Give the widget no value of its own.

    `parse` raises ValueError for text that the widget cannot show, and `default` is then used.
    """
    key = f"url:{name}:{scope}"
    if is_edited(key):
        edited = st.session_state[key]
        set_parameter(name, None if edited in (default, None) else serialize(edited), scope)
    text = get_parameter(name, scope)
    try:
        value = default if text is None else parse(text)
    except ValueError:
        value = default
    display_value(key, value)
    return key


def is_edited(key: str) -> bool:
    """Return whether the user has changed the widget `key` since `display_value` was last called for it.

    Unlike an `on_change` callback, this does not miss a change when a second event interrupts the script.
    """
    displayed = _get_state().displayed
    return key in displayed and key in st.session_state and st.session_state[key] != displayed[key]


def display_value(key: str, value: Any, *, resend: bool = False) -> None:
    """Make the widget `key`, which is drawn next, show `value`. Pass `resend` if its options' labels can change."""
    state = _get_state()
    if resend or key in state.removed_keys or key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    state.displayed[key] = value
    state.drawn_keys.add(key)
    state.removed_keys.discard(key)


class Draft:
    """The values of a form that differ from their defaults. `open_draft` returns one."""

    def __init__(self, name: str, scope: str, is_private: bool) -> None:
        self._name, self._scope, self._is_private = name, scope, is_private
        self.values: dict[str, Any] = {}
        self._bindings: dict[str, tuple[str, Any]] = {}  # field name and default, by widget key

    def bind(self, name: str, default: Any, options: Collection[Any] | None = None) -> str:
        """Return the `key` for a widget whose value is the field `name`. Give the widget no value of its own.

        Pass the widget's `options` if they can change: a stored choice is then shown only while it is among them.
        """
        key = f"{self._name}:{self._scope}:{name}"
        self._bindings[key] = name, default
        value = self.values.get(name, default)
        if options is not None and isinstance(value, list):
            value = [item for item in value if item in options]
        elif options is not None and value not in options:
            value = default
        display_value(key, value)
        return key

    def set(self, name: str, value: Any) -> None:
        """Assign the field `name`. Its widget, if it has one, shows `value` when next drawn."""
        self.values[name] = value
        self._share()

    def discard(self, *names: str) -> None:
        """Restore the defaults of the fields `names`."""
        for name in names:
            self.values.pop(name, None)
        self._share()

    def clear(self) -> None:
        """Restore every field's default."""
        self.discard(*self.values)

    def _read_edits(self) -> None:
        for key, (name, default) in list(self._bindings.items()):
            if is_edited(key):
                value = st.session_state[key]
                if value == default:
                    self.values.pop(name, None)
                else:
                    self.values[name] = value
                _get_state().displayed[key] = value

    def _share(self) -> None:
        if self._is_private:
            return
        # The id is a hash of the content, so Back restores earlier values and a second tab edits its own copy.
        draft_id = hashlib.sha256(repr(sorted(self.values.items())).encode()).hexdigest()[:12] if self.values else None
        if draft_id:
            cache_key = get_current_owner(), draft_id
            with _shared_drafts_lock:
                _shared_drafts[cache_key] = dict(self.values)
        set_parameter(self._name, draft_id, self._scope)


def open_draft(name: str, scope: str = "", *, private: bool = False) -> Draft:
    """Return the draft `name`, which is the same on every page. Each `scope`, such as a preset, has its own.

    Its id is the URL parameter `name`, so it survives a reload while the server runs. A `private` draft, for patient
    values and unsaved uploads, never leaves the session.
    """
    state = _get_state()
    draft = state.drafts.setdefault((name, scope), Draft(name, scope, private))
    draft._read_edits()
    if name in state.pending and not private:
        draft_id, owner = state.pending.pop(name), get_current_owner()
        with _shared_drafts_lock:
            values = _shared_drafts.get((owner, draft_id)) if draft_id else {}
        if values is None:
            st.warning("The edits in this link have expired, so the form shows its defaults.", icon=":material/info:")
        draft.values = dict(values or {})
    draft._share()
    return draft


def run_once[T](key: Hashable, action: Callable[[], T]) -> T:
    """Call `action`, unless this click repeats one with the same `key`, whose result is then returned.

    `key` names the action and its inputs. `action` must not call Streamlit, which can interrupt the script there.
    """
    state = _get_state()
    with state.action_lock:
        if key not in state.actions or state.run_started_at > state.actions[key][0] + _REPEAT_WINDOW_SECONDS:
            result = action()
            state.actions[key] = time.monotonic(), result
        return state.actions[key][1]


def _get_state() -> _SessionState:
    return st.session_state.setdefault("page_state", _SessionState())


def _is_outdated(state: _SessionState, query: dict[str, str]) -> bool:
    cutoff = time.monotonic() - _URL_UPDATE_SECONDS
    state.replaced_queries = [entry for entry in state.replaced_queries if entry[0] > cutoff]
    return any(query == replaced for _, replaced in state.replaced_queries)


def _write_url(name: str, value: str | None) -> None:
    state = _get_state()
    if state.query.get(name) != value:
        state.replaced_queries.append((time.monotonic(), state.query))
        state.query = {key: text for key, text in (state.query | {name: value}).items() if text is not None}
        st.query_params.from_dict(state.query)
