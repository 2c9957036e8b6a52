# A generic office building: rooms on the common planning grids of 1.2 m and 1.5 m.
# A survey starts from this unless it is given a building file. docs/grammar.md has the format.
format_version: 1

rules:  # widths in metres, from wall centre to wall centre
  store: {width: 1.8, prior: 0.05}
  small_office: {width: 2.4, prior: 0.22}
  office: {width: 3.0, prior: 0.22}
  large_office: {width: 3.6, prior: 0.19}
  double_office: {width: 4.8, prior: 0.14}
  team_office: {width: 6.0, prior: 0.07}
  meeting_room: {width: 7.2, prior: 0.05}
  seminar_room: {width: 9.6, prior: 0.03}

units:
  suite: {rooms: [double_office, small_office, double_office], prior: 0.03}

transitions:  # like rooms stand together; the rest of each row follows the priors
  small_office: {small_office: 0.45}
  office: {office: 0.45}
  large_office: {large_office: 0.45}
  double_office: {double_office: 0.3}
  team_office: {team_office: 0.2}
