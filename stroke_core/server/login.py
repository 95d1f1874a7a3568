"""Authorization of the signed-in user. Without an `[auth]` table in secrets.toml there is one local user."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import streamlit as st

from stroke_core.errors import InputError

LOCAL_OWNER = "local"
_AUTH_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
_MIN_COOKIE_SECRET_LENGTH = 32


def get_secrets_table(name: str) -> Mapping[str, Any]:
    return st.secrets.get(name, {}) if st.secrets.load_if_toml_exists() else {}


@cache
def is_login_required() -> bool:
    """Cached at start-up, so that damaging or removing secrets.toml cannot turn the login off."""
    return bool(get_secrets_table("auth"))


def check_login_settings(auth: Mapping[str, Any], access: Mapping[str, Any]) -> None:
    """Raise InputError if the `auth` and `access` tables of secrets.toml are incomplete or unsafe."""
    if missing := [key for key in _AUTH_KEYS if not auth.get(key)]:
        raise InputError(f"The [auth] table of secrets.toml lacks {', '.join(missing)}.")
    if len(str(auth["cookie_secret"])) < _MIN_COOKIE_SECRET_LENGTH:
        raise InputError(
            f"Whoever guesses cookie_secret can sign in as anyone. Give it {_MIN_COOKIE_SECRET_LENGTH} or more "
            "random characters."
        )
    if not _get_allowlist(access, "users") | _get_allowlist(access, "domains"):
        raise InputError(
            'Say who may sign in: give secrets.toml an [access] table with users = ["…"] or domains = ["…"].'
        )


def authorize_claims(claims: Mapping[str, Any], access: Mapping[str, Any]) -> str:
    """Return the workspace owner for an ID token's `claims`, or raise InputError if `access` does not allow them.

    The owner is the provider's account, not the email address, because addresses are reassigned.
    """
    if not claims.get("is_logged_in"):
        raise InputError("Sign in to use StrokeLab.")
    email = str(claims.get("email", ""))
    if not _is_email_verified(claims) or "@" not in email:
        # Only Entra ID's tokens have a tenant id.
        is_entra_unconfigured = "tid" in claims and "xms_edov" not in claims
        remedy = " Ask your administrator to add the optional claims email and xms_edov." * is_entra_unconfigured
        raise InputError(f"Your sign-in provider has not verified this account's email address.{remedy}")
    address = email.lower()
    domain = address.rpartition("@")[2]
    is_allowed = address in _get_allowlist(access, "users") or domain in _get_allowlist(access, "domains")
    # Lower-casing turns some other alphabets' letters into Latin ones.
    if not (is_allowed and email.isascii()):
        raise InputError(f"{email} is not allowed on this server. Ask its administrator to add you.")
    return f"{claims['iss']}#{claims['sub']}"


def get_current_owner() -> str:
    return authorize_claims(st.user, get_secrets_table("access")) if is_login_required() else LOCAL_OWNER


def is_authorized() -> bool:
    try:
        get_current_owner()
    except InputError:
        return False
    return True


def _is_email_verified(claims: Mapping[str, Any]) -> bool:
    """Microsoft Entra ID sends no `email_verified`. Its `xms_edov` says that the tenant owns the address's domain."""
    return claims.get("email_verified", claims.get("xms_edov")) in (True, "true", "1")


def _get_allowlist(access: Mapping[str, Any], key: str) -> set[str]:
    entries = access.get(key, [])
    if not isinstance(entries, list):
        raise InputError(f'In the [access] table of secrets.toml, write a list: {key} = ["…"].')
    return {str(entry).lower() for entry in entries}
