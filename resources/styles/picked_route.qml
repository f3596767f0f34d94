<!-- The routes of the trips that the variable lists, on a white band that lifts them off the others. -->
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer" symbollevels="1">
    <rules key="root">
      <rule key="route" symbol="route" label="" filter="array_contains(from_json(@celltrail_routes), trip_id)"/>
    </rules>
    <symbols>
      <symbol name="route" type="line">
        <layer class="SimpleLine">
          <prop k="line_color" v="255,255,255,255"/>
          <prop k="line_width" v="2"/>
          <prop k="joinstyle" v="round"/>
          <prop k="capstyle" v="round"/>
        </layer>
        <layer class="MarkerLine" pass="1">
          <prop k="interval" v="18"/>
          <prop k="offset_along_line" v="9"/>
          <symbol name="@route@1" type="marker">
            <layer class="SimpleMarker">
              <prop k="name" v="filled_arrowhead"/>
              <prop k="color" v="30,30,30,255"/>
              <prop k="outline_style" v="no"/>
              <prop k="size" v="4"/>
            </layer>
          </symbol>
        </layer>
        <layer class="SimpleLine" pass="1">
          <prop k="line_color" v="30,30,30,255"/>
          <prop k="line_width" v="0.8"/>
          <prop k="joinstyle" v="round"/>
          <prop k="capstyle" v="round"/>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
