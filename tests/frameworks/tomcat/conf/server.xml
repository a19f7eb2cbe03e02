<Server port="-1">
  <Service name="Catalina">
    <Connector address="127.0.0.1" port="${http.port}"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps" autoDeploy="false">
        <!-- What server.forward-headers-strategy=native sets up in Spring Boot. -->
        <Valve className="org.apache.catalina.valves.RemoteIpValve" internalProxies="127\.0\.0\.1"/>
      </Host>
    </Engine>
  </Service>
</Server>
