"""The aggregator's services. They may plan, so they run on its working thread."""

from __future__ import annotations

import queue
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from comnsense_ros import srv
from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.nodes.server.replanning import PlanningError
from comnsense_ros.nodes.server.space_services import SpaceServices
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.survey.channel import Request, explain_failure
from comnsense_ros.survey.editing import edit_request, read_survey
from comnsense_ros.survey.results import correction_lines


class Survey(Protocol):
    aggregator: Aggregator
    output: Path

    def plan_message(self) -> Any: ...

    def carry_out(self, request: Request) -> list[str]: ...

    def save(self) -> Outcome: ...


class SurveyServices:
    def __init__(
        self, node: StageNode, survey: Survey, spaces: SpaceServices, wake: Callable[[], None]
    ) -> None:
        self._robot_radius = spaces.robot_radius
        self._node, self._survey, self._wake = node, survey, wake
        allowed = node.option("remote_edits", False, "On a network, let anyone edit and withdraw.")
        self._takes_changes = allowed or not node.lifetime.on_network
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._offer(srv.GetPlan, "get_plan", self._get_plan)
        self._offer(srv.SavePlan, "save_plan", self._save_plan)
        self._offer(srv.ListContributors, "list_contributors", self._list_contributors)
        self._offer(srv.Withdraw, "withdraw", self._withdraw)
        self._offer(srv.Edit, "edit", self._edit)
        self._offer(srv.FindSpace, "find_space", spaces.find_space)
        self._offer(srv.GetGoal, "get_goal", spaces.get_goal)

    def answer_calls(self) -> None:
        while not self._calls.empty():
            self._calls.get()()

    def _offer(self, service_type: Any, name: str, handle: Callable[[Any, Any], None]) -> None:
        async def on_call(request: Any, response: Any) -> Any:
            def answer() -> None:
                try:
                    handle(request, response)
                except PlanningError as error:
                    self._refuse(response, str(error))
                except Exception as error:  # no call may end the server
                    self._refuse(response, explain_failure(error))
                answered.set_result(None)
                self._node.executor.wake()

            answered = Future(executor=self._node.executor)
            self._calls.put(answer)
            self._wake()
            await answered
            return response

        # In a group of its own, or acknowledgements would wait for the answer.
        group = ReentrantCallbackGroup()
        self._node.create_service(service_type, name, on_call, callback_group=group)

    def _refuse(self, response: Any, reason: str) -> None:
        if hasattr(response, "message"):
            response.message = reason
        else:
            self._node.warn(f"a service call got an empty answer: {reason}", again=True)

    def _get_plan(self, _request: Any, response: Any) -> None:
        response.plan = self._survey.plan_message()

    def _save_plan(self, request: Any, response: Any) -> None:
        from comnsense_ros.export.formats import export_plan
        from comnsense_ros.export.formats.options import Georeference

        if len(request.origin) not in (0, 3):
            raise SettingsError("origin needs a latitude, a longitude and a heading")
        place = Georeference(*request.origin) if request.origin else None
        plan, folder = self._survey.save().plan, self._survey.output
        response.files = [str(folder / "plan.json")]
        for name in request.formats:
            paths = export_plan(
                plan, name, folder / "export", place, robot_radius=self._robot_radius
            )
            response.files += map(str, paths)
        response.success, response.message = True, f"saved in {folder}"

    def _list_contributors(self, _request: Any, response: Any) -> None:
        for one in self._survey.aggregator.contributors():
            response.devices.append(one.name)
            response.recordings.append(one.recording)
            response.reports.append(one.scans)
            response.withdrawn.append(bool(one.withdrawn))

    def _withdraw(self, request: Any, response: Any) -> None:
        self._change(Request("withdraw", (request.contributor,)), response)

    def _edit(self, request: Any, response: Any) -> None:
        if request.action == "list":
            lines = correction_lines(read_survey(self._survey.output))
            response.success, response.message = True, "\n".join(lines)
        else:
            self._change(edit_request(request.action, request.arguments, request.level), response)

    def _change(self, request: Request, response: Any) -> None:
        if not self._takes_changes:  # a service cannot tell which host calls it
            raise SettingsError(
                "this server is open to a network, so its services change nothing; use "
                "`comnsense edit` or `comnsense contributors` on its host, or remote_edits:=true"
            )
        response.success, response.message = True, "; ".join(self._survey.carry_out(request))
