<!-- The records of the trip that the variable names: numbered, and tied to their places on the route. -->
<qgis version="3.22.0" styleCategories="Symbology|Labeling" labelsEnabled="1">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      <rule key="record" symbol="record" label="Record" filter="trip_id = @celltrail_trip AND NOT outlier"/>
      <rule key="outlier" symbol="outlier" label="Outlier" filter="trip_id = @celltrail_trip AND outlier"/>
    </rules>
    <symbols>
      <symbol name="record" type="marker">
        <layer class="GeometryGenerator">
          <prop k="SymbolType" v="Line"/>
          <prop k="geometryModifier" v="make_line($geometry, make_point(route_lon, route_lat))"/>
          <symbol name="@record@0" type="line">
            <layer class="SimpleLine">
              <prop k="line_color" v="118,42,131,255"/>
              <prop k="line_width" v="0.3"/>
              <prop k="line_style" v="solid"/>
            </layer>
          </symbol>
        </layer>
        <layer class="SimpleMarker">
          <prop k="name" v="circle"/>
          <prop k="color" v="118,42,131,255"/>
          <prop k="outline_color" v="255,255,255,255"/>
          <prop k="outline_width" v="0.3"/>
          <prop k="size" v="2.8"/>
        </layer>
      </symbol>
      <symbol name="outlier" type="marker">
        <layer class="GeometryGenerator">
          <prop k="SymbolType" v="Line"/>
          <prop k="geometryModifier" v="make_line($geometry, make_point(route_lon, route_lat))"/>
          <symbol name="@outlier@0" type="line">
            <layer class="SimpleLine">
              <prop k="line_color" v="215,25,28,255"/>
              <prop k="line_width" v="0.3"/>
              <prop k="line_style" v="dash"/>
            </layer>
          </symbol>
        </layer>
        <layer class="SimpleMarker">
          <prop k="name" v="cross2"/>
          <prop k="color" v="215,25,28,255"/>
          <prop k="outline_color" v="215,25,28,255"/>
          <prop k="outline_width" v="0.7"/>
          <prop k="size" v="2.8"/>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <!-- The spaces keep 9 beside 11 from reading as 911. -->
      <text-style isExpression="1" fieldName="' ' || from_json(@celltrail_labels)[to_string(seq)] || ' '" fontSize="9" fontWeight="75" textColor="80,20,90,255">
        <text-buffer bufferDraw="1" bufferSize="0.8" bufferColor="255,255,255,255"/>
      </text-style>
      <placement placement="0" dist="1.5"/>
      <rendering drawLabels="1" obstacle="0"/>
    </settings>
  </labeling>
</qgis>
