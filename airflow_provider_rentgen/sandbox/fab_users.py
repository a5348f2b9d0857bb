"""Creates users under the FAB auth manager, from JSON on standard input. It runs in Airflow's own environment.

Airflow's commands would do the same, at one start of Airflow for each user, role and permission.
"""

import json
import sys

from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder


def create_users() -> None:
    with get_application_builder() as builder:
        security = builder.sm
        if not security.find_role("Viewer"):
            builder.add_permissions(update_perms=True)  # type: ignore[no-untyped-call]
            security.sync_roles()
        for user in json.load(sys.stdin):
            name = user["name"]
            roles = [security.add_role(user["role"])]
            if user["permissions"]:
                roles.append(security.add_role(f"Rights of {name}"))
                for action, resource in user["permissions"]:
                    security.add_permission_to_role(roles[-1], security.create_permission(action, resource))
            if not security.add_user(name, name, "", f"{name}@example.invalid", roles, user["password"]):
                sys.exit(f"Cannot create the user {name}.")


if __name__ == "__main__":
    create_users()
