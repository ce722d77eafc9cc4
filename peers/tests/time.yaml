# Neither zone has summer time, so the answer is the same all year.
title: A time is converted between zones
steps:
  - call: convert_time
    arguments: {source_timezone: Asia/Tokyo, time: "12:00", target_timezone: Asia/Kolkata}
    expect: {json: {target: {datetime: {$contains: "T08:30:00+05:30"}}}}
