from types import SimpleNamespace

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor

from comnsense_ros import srv
from comnsense_ros.nodes.server.survey_services import SurveyServices


def test_a_call_that_breaks_is_answered_and_does_not_end_the_server():
    def breaks(_):
        raise KeyError("wall_7")

    (context := Context()).init()
    offered = {}
    node = SimpleNamespace(
        option=lambda *_: True,
        executor=SingleThreadedExecutor(context=context),
        create_service=lambda _, name, on_call, **__: offered.update({name: on_call}),
    )
    spaces = SimpleNamespace(robot_radius=0.2, find_space=None, get_goal=None)
    services = SurveyServices(node, SimpleNamespace(carry_out=breaks), spaces, lambda: None)
    call = offered["edit"](srv.Edit.Request(action="undo"), response := srv.Edit.Response())
    call.send(None)
    services.answer_calls()
    context.shutdown()
    assert not response.success
    assert "the server failed with KeyError('wall_7')" in response.message
