<?xml version="1.0" encoding="UTF-8"?>
<!-- One end of the link between a device and its server. nodes/link/profile.py fills it in. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <!-- DDS repairs its own fragments one by one, but one lost IP fragment costs them all. -->
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <maxMessageSize>1200</maxMessageSize>
      <sendBufferSize>212992</sendBufferSize>
      <receiveBufferSize>212992</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>

  <participant profile_name="link" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <defaultUnicastLocatorList>$own</defaultUnicastLocatorList>
      <!-- Each announcement would otherwise name the host, the user and the process. -->
      <propertiesPolicy>
        <properties>
          <property><name>fastdds.physical_data.host</name><value>-</value></property>
          <property><name>fastdds.physical_data.user</name><value>-</value></property>
          <property><name>fastdds.physical_data.process</name><value>-</value></property>
        </properties>
      </propertiesPolicy>
      <builtin>
        <metatrafficUnicastLocatorList>$own</metatrafficUnicastLocatorList>
        $multicast
        <initialPeersList>$calls</initialPeersList>
        <use_WriterLivelinessProtocol>false</use_WriterLivelinessProtocol>
        <discovery_config>
          <leaseAnnouncement><sec>$announcement_period</sec></leaseAnnouncement>
          <leaseDuration><sec>$lease</sec></leaseDuration>
          <initialAnnouncements>
            <count>2</count>
            <period><sec>2</sec><nanosec>0</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>

  <!-- On a slow link, a message that is still in the queue must not be taken for lost. -->
  <data_writer profile_name="link_writer" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>2</sec><nanosec>0</nanosec></heartbeatPeriod>
      <nackSupressionDuration><sec>1</sec><nanosec>0</nanosec></nackSupressionDuration>
    </times>
  </data_writer>

  <!-- ROS lists each participant's nodes on this topic. No writer matches this reader. -->
  <data_reader profile_name="ros_discovery_info">
    <qos><ownership><kind>EXCLUSIVE</kind></ownership></qos>
  </data_reader>
</profiles>
