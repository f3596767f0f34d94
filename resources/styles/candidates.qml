<!-- The likeliest POIs of the stay that the variables name, numbered and tied to it. -->
<qgis version="3.22.0" styleCategories="Symbology|Labeling" labelsEnabled="1">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      <rule key="poi" symbol="poi" label="" filter="stay_id = @celltrail_stay AND user_id = @celltrail_user"/>
    </rules>
    <symbols>
      <symbol name="poi" type="marker">
        <layer class="GeometryGenerator">
          <prop k="SymbolType" v="Line"/>
          <prop k="geometryModifier" v="make_line($geometry, geom_from_wkt(@celltrail_at))"/>
          <symbol name="@poi@0" type="line">
            <layer class="SimpleLine">
              <prop k="line_color" v="30,30,30,255"/>
              <prop k="line_width" v="0.3"/>
              <prop k="line_style" v="dash"/>
            </layer>
          </symbol>
        </layer>
        <layer class="SimpleMarker">
          <prop k="name" v="square"/>
          <prop k="color" v="30,30,30,255"/>
          <prop k="outline_color" v="255,255,255,255"/>
          <prop k="outline_width" v="0.4"/>
          <prop k="size" v="2.8"/>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <text-style isExpression="1" fieldName="rank || ' ' || coalesce(poi_name, poi_id)" fontSize="9" fontWeight="75" textColor="30,30,30,255">
        <text-buffer bufferDraw="1" bufferSize="0.8" bufferColor="255,255,255,255"/>
      </text-style>
      <placement placement="0" dist="1.5"/>
      <rendering drawLabels="1" obstacle="0" displayAll="1"/>
    </settings>
  </labeling>
</qgis>
